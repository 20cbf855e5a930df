"""Mocks of what packages and repositories come from. Each function returns a `respond` for Outside.web()."""
import hashlib
import io
import json
import subprocess
import tarfile
import zipfile


def git_server(folder):
    """Serves /.git, whose only file is `file`."""
    subprocess.run("git init -q . && echo cloned >file && git add file && "
                   "git -c user.name=a -c user.email=a@a.test commit -qm first", shell=True, cwd=folder, check=True)

    def respond(request):
        path, _, query = request.path.partition("?")
        output = subprocess.run(["/usr/bin/git", "http-backend"], input=request.body(), capture_output=True, env={
            "GIT_PROJECT_ROOT": folder, "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path, "QUERY_STRING": query,
            "REQUEST_METHOD": request.command, "CONTENT_TYPE": request.headers.get("Content-Type", "")}).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        request.reply(body, **dict(line.split(": ") for line in head.decode().splitlines()))
    return respond


def npm_registry(name):
    """Serves one package, which prints 42."""
    archive, manifest = io.BytesIO(), {"name": name, "version": "1.0.0"}
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for file, text in ("package.json", json.dumps(manifest).encode()), ("index.js", b"console.log(42)"):
            member = tarfile.TarInfo(f"package/{file}")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text))

    def respond(request):
        if request.body():
            return request.reply(b"{}")  # an audit, which finds nothing
        origin = f"http{'s' if request.server.authority else ''}://{request.headers['Host']}"
        dist = {"tarball": f"{origin}/package.tgz", "shasum": hashlib.sha1(archive.getvalue()).hexdigest()}
        index = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {**manifest, "dist": dist}}}
        request.reply(archive.getvalue() if request.path == "/package.tgz" else json.dumps(index).encode())
    return respond


def python_index(name):
    """Serves one module, which prints 42."""
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr(f"{name}.py", "print(42)")
        archive.writestr(f"{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        archive.writestr(f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{name}-1.dist-info/RECORD", "")

    def respond(request):
        page = f'<!DOCTYPE html><a href="/{name}-1-py3-none-any.whl">{name}</a>'.encode()
        request.reply(wheel.getvalue() if request.path.endswith(".whl") else page, Content_Type="text/html")
    return respond
