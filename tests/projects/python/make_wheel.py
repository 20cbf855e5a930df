"""Packs greeting/ as a wheel, without the build tools that pip would have to download."""
import zipfile

METADATA = {
    "METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
    "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "entry_points.txt": "[console_scripts]\ngreet = greeting:main\n",
    "RECORD": "",
}

with zipfile.ZipFile("greeting-1.0-py3-none-any.whl", "w") as wheel:
    wheel.write("greeting/__init__.py")
    for name, text in METADATA.items():
        wheel.writestr(f"greeting-1.0.dist-info/{name}", text)
