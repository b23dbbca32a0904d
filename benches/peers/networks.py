"""The four networks in plain PyTorch: the values that the tests match, and the peer to time.

    networks.py FOLDER

writes each one's weights, a batch, and its outputs and gradients to FOLDER/NAME.bin.
"""

import copy
import struct
import sys
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.nn import functional

CLASSES = 10
WIDTH = 32
# Each network's usual input, and a smaller one for comparing values.
SHAPES = {
    "cnn": (3, 217, 315),
    "bbnn": (1, 647, 128),
    "reduction-dense": (3, 128, 128),
    "compact": (1, 80, 128),
}
SMALL = {**SHAPES, "bbnn": (1, 35, 12), "reduction-dense": (3, 16, 12)}


def norm_relu(channels: int) -> Any:
    return nn.Sequential(nn.BatchNorm2d(channels, 1e-3, 0.01), nn.ReLU())


def chain(channels: int, *kernels: tuple[int, int]) -> Any:
    inputs = [channels] + [WIDTH] * len(kernels)
    links = (
        nn.Sequential(norm_relu(count), nn.Conv2d(count, WIDTH, kernel, padding="same"))
        for count, kernel in zip(inputs, kernels, strict=False)
    )
    return nn.Sequential(*links)


class Append(nn.ModuleList):  # type: ignore[misc]
    def forward(self, x: Any) -> Any:
        return torch.cat([x] + [branch(x) for branch in self], 1)


class Residual(nn.Sequential):  # type: ignore[misc]
    def forward(self, x: Any) -> Any:
        return functional.relu(super().forward(x) + x)


class MeanAndDeviation(nn.Module):  # type: ignore[misc]
    def forward(self, x: Any) -> Any:
        variance, mean = torch.var_mean(x.flatten(2), 2, correction=0)
        return torch.cat([mean, (variance + 1e-4).sqrt()], 1)


def conv_norm(inputs: int, filters: int, kernel: Any, stride: int, padding: Any) -> list[Any]:
    conv = nn.Conv2d(inputs, filters, kernel, stride, padding, bias=False)
    return [conv, nn.BatchNorm2d(filters, 1e-3, 0.01)]


def compact() -> Any:
    layers = [*conv_norm(1, 16, 5, 2, 2), nn.ReLU()]
    for inputs, entry, kernel in [
        (16, (3, 2, 1), 3),
        (32, (3, 2, 1), 3),
        (64, ((10, 1), 1, 0), (1, 3)),
    ]:
        filters = 2 * inputs
        layers += [*conv_norm(inputs, filters, *entry), nn.ReLU()]
        layers.append(Residual(*conv_norm(filters, filters, kernel, 1, "same")))
    return nn.Sequential(*layers, MeanAndDeviation(), nn.Dropout(0.2), nn.Linear(256, CLASSES))


def build(name: str) -> Any:
    if name == "compact":
        return compact()
    channels, net = SHAPES[name][0], nn.Sequential()
    if name == "cnn":
        for filters in (16 << block for block in range(5)):
            net.append(nn.Conv2d(channels, filters, 3, padding=1, padding_mode="reflect"))
            net.extend([nn.ReLU(), nn.MaxPool2d(2), nn.Dropout(0.2)])
            channels = filters
        return net.extend([nn.Flatten(), nn.Dropout(0.5), nn.Linear(channels * 6 * 9, CLASSES)])

    net.extend([nn.Conv2d(channels, WIDTH, 3, padding=1), norm_relu(WIDTH), nn.MaxPool2d((4, 1))])
    channels, point = WIDTH, (1, 1)
    for _ in range(3 if name == "bbnn" else 6):
        pool, small = nn.MaxPool2d(3, 1, 1), chain(channels, point, (3, 3))
        if name == "bbnn":
            pooled = nn.Sequential(pool, chain(channels, point))
            net.append(
                Append([chain(channels, point), small, chain(channels, point, (5, 5)), pooled])
            )
            channels += 4 * WIDTH
        else:
            net.append(Append([pool, small, chain(channels, point, (1, 7), (7, 1), (3, 3))]))
            channels += channels + 2 * WIDTH
    net.extend([chain(channels, point), nn.AvgPool2d(2), norm_relu(WIDTH), nn.AdaptiveAvgPool2d(1)])
    return net.extend([nn.Flatten(), nn.Linear(WIDTH, CLASSES)])


def record(net: Any, shape: tuple[int, ...]) -> list[Any]:
    """The tensors that crates/genrekit-nn/tests/pytorch.rs reads, in its order."""
    # Dropout draws its mask in memory order, so the layout must be genrekit's.
    net = net.to(memory_format=torch.channels_last)
    state = [t for key, t in net.state_dict().items() if not key.endswith("num_batches_tracked")]
    for tensor in state:
        if tensor.dim() == 1:  # Initial values would hide a mistake in a scale, shift or statistic.
            tensor.add_(0.2 * torch.rand_like(tensor))
    images = torch.rand(2, *shape)
    tensors = [images, *(tensor.clone() for tensor in state)]
    for kind in (torch.float32, torch.float64):
        for training in (False, True):
            clone = copy.deepcopy(net).to(kind).train(training)
            torch.manual_seed(1)
            tensors.append(scores := clone(images.to(kind)))
            if kind == torch.float64:
                loss = functional.cross_entropy(scores, torch.arange(2))
                tensors += torch.autograd.grad(loss, list(clone.parameters()))
    # Three steps of Adam, seen through the scores that follow them. Those in evaluation mode show
    # the running statistics too.
    optimizer = torch.optim.Adam(net.double().train().parameters(), 1e-3)
    torch.manual_seed(1)
    for _ in range(3):
        optimizer.zero_grad()
        functional.cross_entropy(net(images.double()), torch.arange(2)).backward()
        optimizer.step()
    return [*tensors, net(images.double()), net.eval()(images.double())]


def main() -> None:
    torch.manual_seed(0)
    for name, shape in SMALL.items():
        with (Path(sys.argv[1]) / f"{name}.bin").open("wb") as file:
            for tensor in record(build(name), shape):
                values = tensor.detach().double().flatten().tolist()
                file.write(struct.pack(f"<{len(values)}d", *values))


if __name__ == "__main__":
    main()
