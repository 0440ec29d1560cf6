"""Every detector, by name."""

from reelgate.components.common.errors import ReelgateError, suggest
from reelgate.components.detectors import (
    capsule,
    capsule_lstm,
    cnn,
    conv_lstm,
    crnn,
    durall,
    ensemble,
    icapsnet_tsf,
    lora_tsf,
    mesonet,
    resnext_lstm,
    sae_glstm_capsule,
    self_blend,
    vit_ln,
    vit_lora,
    vit_probe,
)
from reelgate.components.detectors.base import Detector

CATALOGUE = {
    detector.name: detector
    for detector in [
        lora_tsf.DETECTOR,
        vit_lora.DETECTOR,
        vit_probe.DETECTOR,
        icapsnet_tsf.DETECTOR,
        capsule_lstm.DETECTOR,
        conv_lstm.DETECTOR,
        resnext_lstm.DETECTOR,
        sae_glstm_capsule.DETECTOR,
        capsule.DETECTOR,
        cnn.DETECTOR,
        mesonet.DETECTOR,
        durall.DETECTOR,
        crnn.DETECTOR,
        self_blend.DETECTOR,
        vit_ln.DETECTOR,
    ]
}
CATALOGUE["ensemble"] = ensemble.of(CATALOGUE)


def find_detector(name: str) -> Detector:
    if name not in CATALOGUE:
        raise ReelgateError(f"There is no detector '{name}'. {suggest(name, CATALOGUE)}")
    return CATALOGUE[name]
