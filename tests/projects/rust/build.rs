use std::{env, fs, path::Path};

fn main() {
    let generated = Path::new(&env::var("OUT_DIR").unwrap()).join("limit.rs");
    fs::write(generated, "const LIMIT: u32 = 100;").unwrap();
}
