"""Advice for when `cv2` does not load, fitted to the builds of OpenCV that are installed."""

from importlib import metadata

_BUILDS = [
    f"opencv{modules}-python{screen}"
    for modules in ("", "-contrib")
    for screen in ("", "-headless")
]


def is_opencv_fault(error: ImportError) -> bool:
    return error.name == "cv2" or any(
        library in str(error) for library in ("libGL", "libgthread", "libglib", "libxcb")
    )


def repair_command() -> str:
    """The commands that leave one build that needs no screen, with the contrib modules if any.

    All builds share one `cv2` folder, so removing one breaks the others: all must go first.
    """
    installed = [build for build in _BUILDS if any(metadata.distributions(name=build))]
    modules = "-contrib" if any("contrib" in build for build in installed) else ""
    install = f"pip install opencv{modules}-python-headless"
    return f"pip uninstall -y {' '.join(installed)} && {install}" if installed else install
