import importlib.metadata
import os
import sys

# The packages that decide a language's code. Only the first must be there.
PACKAGES = {
    "triton": ["triton"],
    "cutile": ["cuda-tile", "nvidia-cuda-tileiras"],
    "cute": ["nvidia-cutlass-dsl"],
}


def find_version(language: str) -> str:
    found = []
    for package in PACKAGES[language]:
        try:
            found.append(f"{package} {importlib.metadata.version(package)}")
        except importlib.metadata.PackageNotFoundError:
            if not found:
                sys.exit(f"{package} is not installed")
    return ", ".join(found)


def main() -> None:
    language = sys.argv[1]
    if sys.argv[2:] == ["--version"]:
        print(find_version(language))
        return

    # The folder above may hold any package, so it is on the path only while this one is found.
    sys.path[0] = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    from kwb_compilers.server import serve

    del sys.path[0]
    serve(language, find_version(language))


if __name__ == "__main__":
    main()
