include!(concat!(env!("OUT_DIR"), "/limit.rs"));

fn total(limit: u32) -> u32 {
    (1..=limit).sum()
}

fn main() {
    println!("{} {:?}", total(LIMIT), std::env::current_exe().unwrap());
}

#[test]
fn adds_up() {
    assert_eq!(total(4), 10);
}
