"""Mean shift image segmentation and object tracking.

The public names are listed in `__init__.pyi` and load on first use. Even the loader waits until
then, so that the command can answer Ctrl-C from its first milliseconds.
"""


def _attach() -> None:
    import lazy_loader

    hooks = lazy_loader.attach_stub(__name__, __file__)
    globals().update(zip(("__getattr__", "__dir__", "__all__"), hooks, strict=True))


def __getattr__(name: str) -> object:
    _attach()
    return globals()[name] if name in globals() else globals()["__getattr__"](name)


def __dir__() -> list[str]:
    _attach()
    return globals()["__dir__"]()
