import argparse
import json
import os
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.common import Setting
from reelgate.components.common.compute import best_device
from reelgate.components.common.environment import NO_TELEMETRY
from reelgate.components.common.parallel import cores

MODULES = {
    "faces": "video",
    "predict": "video",
    "start": "video",
    "memory": "video",
    "profile": "video",
    "head": "networks",
    "backends": "networks",
    "gpu": "gpu",
    "pairs": "feeding",
    "ddp": "feeding",
    "wait": "size",
    "large": "size",
    "grid": "sweeps",
    "growth": "sweeps",
    "scale": "sweeps",
    "audit": "audit",
    "storage": "storage",
    "interfaces": "interfaces",
    "finder": "accuracy",
    "accuracy": "accuracy",
    "still_claims": "claims",
    "stream_claims": "claims",
    "frame_claims": "claims",
    "published": "published",
    "protocols": "published",
    "default": "default",
    "trunk": "default",
    "segments": "segments",
    "gate": "gate",
    "load": "load",
    "nodes": "cluster",
    "costs": "cluster",
    "faults": "faults",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks", description="Race reelgate against stated baselines.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(MODULES)}; by default all")
    parser.add_argument("--samples", type=Path, default=os.environ.get("REELGATE_SAMPLES"), help="the sample footage")
    parser.add_argument("--model", type=Path, help="a trained model's folder, for segments")
    parser.add_argument("--before", type=Path, help="the checkout of an earlier release, to race against")
    options = parser.parse_args()
    if unknown := set(options.names) - set(MODULES):
        parser.error(f"there is no benchmark '{unknown.pop()}'")
    if options.names != ["gpu"] and not (options.samples and options.samples.is_dir()):
        parser.error("name the folder of sample footage with --samples; docs/performance.md describes it")
    os.environ.update(NO_TELEMETRY | os.environ)
    print(json.dumps({"cores": cores(), "device": best_device().type}))
    with tempfile.TemporaryDirectory() as scratch:
        setting = Setting(Path(options.samples or scratch).resolve(), Path(scratch), options.model, options.before)
        for name in options.names or MODULES:
            figures = json.dumps({name: getattr(import_module(f"benchmarks.{MODULES[name]}"), name)(setting)})
            print(json.dumps(json.loads(figures, parse_float=lambda text: float(f"{float(text):.4g}"))), flush=True)
