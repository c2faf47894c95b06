"""The baseline: the network of AST (Sanakoyeu et al., ECCV 2018) in plain PyTorch.

Its weights are random, which does not change how long it takes.
"""

from itertools import pairwise

from torch import Tensor, nn


def _layer(inputs: int, outputs: int, stride: int = 1, padding: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, padding, bias=False, padding_mode="reflect"),
        nn.InstanceNorm2d(outputs, affine=True),
    )


class _Residual(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


def ast_network() -> nn.Module:
    """Twelve million weights: five encoder layers, nine residual blocks, four upscale layers."""
    layers = [nn.InstanceNorm2d(3, affine=True), nn.ReflectionPad2d(15)]
    layers += [_layer(3, 32, padding=0), nn.ReLU(inplace=True)]
    for widths in pairwise((32, 32, 64, 128, 256)):
        layers += [_layer(*widths, stride=2, padding=0), nn.ReLU(inplace=True)]
    for _ in range(9):
        layers += [_Residual(_layer(256, 256), nn.ReLU(inplace=True), _layer(256, 256))]
    for inputs, outputs in pairwise((256, 256, 128, 64, 32)):
        layers += [
            nn.Upsample(scale_factor=2),
            nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
            nn.InstanceNorm2d(outputs, affine=True),
            nn.ReLU(inplace=True),
        ]
    layers += [nn.Conv2d(32, 3, 7, padding=3, padding_mode="reflect"), nn.Sigmoid()]
    return nn.Sequential(*layers).eval()
