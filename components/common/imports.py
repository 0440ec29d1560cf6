"""Import the large libraries at less cost."""

import gc
import sys
from importlib import import_module
from types import ModuleType
from typing import Any

COMPILER = "torch._dynamo.utils"


def import_large(name: str) -> ModuleType:
    """Keep the module's objects from the garbage collector, whose walks over them are a third of PyTorch's import."""
    if name in sys.modules or not gc.isenabled():
        return import_module(name)
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()


def import_timm() -> ModuleType:
    """Without PyTorch's compiler, which is two thirds of the time, and which scoring never uses.

    torchvision imports it for one function, and timm for a decorator, of which PyTorch has a lazy form.
    """
    if "timm" in sys.modules:
        return import_module("timm")
    torch, stand_in = import_large("torch"), _Compiler(COMPILER)
    sys.modules.setdefault(COMPILER, stand_in)
    eager = torch.compiler.disable
    torch.compiler.disable = lambda fn=None, recursive=True, **_: torch._disable_dynamo(fn, recursive)
    try:
        return import_large("timm")
    finally:
        torch.compiler.disable = eager
        stand_in.leave()


class _Compiler(ModuleType):
    """It makes way for the real module as soon as that function is called, or anything else is asked of it."""

    def is_compile_supported(self, device: str) -> Any:
        return self.__getattr__("is_compile_supported")(device)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        self.leave()
        return getattr(import_module(COMPILER), name)

    def leave(self) -> None:
        if sys.modules.get(COMPILER) is self:
            del sys.modules[COMPILER]
