"""The building blocks of the convolutional networks that are Fieldwalker's own."""

from torch import Tensor, nn


def convolution(
    before: int, after: int, size: int = 3, stride: int = 1, leak: float = 0.0, dilation: int = 1
) -> nn.Module:
    """A convolution between so many channels, with batch normalisation and a rectifier."""
    return nn.Sequential(
        nn.Conv2d(before, after, size, stride, dilation * (size // 2), dilation, bias=False),
        nn.BatchNorm2d(after),
        nn.LeakyReLU(leak, inplace=True) if leak else nn.ReLU(inplace=True),
    )


class Residual(nn.Sequential):
    """Layers whose output is added to their input."""

    def forward(self, features: Tensor) -> Tensor:
        """The features plus what the layers make of them."""
        return features + super().forward(features)  # type: ignore[no-any-return,no-untyped-call]
