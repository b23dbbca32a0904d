"""The networks beside eager PyTorch.

On the CPU, each contender is a process, so that its memory is its own. Run with the arguments of
`pytorch`, this file is PyTorch's process.
"""

import json
import sys
from functools import partial
from itertools import product
from pathlib import Path

import networks
import torch
from race import (
    Contender,
    Worker,
    all_cores,
    header,
    milliseconds,
    peak_memory,
    race,
    row,
    timed,
    with_huge_pages,
)

LAYOUTS = ["contiguous_format", "channels_last"]


def pytorch(name: str, work: str, device: str, precision: str, layout_name: str) -> Contender:
    """Works on a batch of eight, as networks.rs does."""
    torch.backends.cudnn.benchmark = True
    layout, is_training = getattr(torch, layout_name), work == "step"
    net = networks.build(name).to(device, memory_format=layout).train(is_training)
    images = torch.rand(8, *networks.SHAPES[name], device=device).contiguous(memory_format=layout)
    classes, optimizer = torch.arange(8, device=device), torch.optim.Adam(net.parameters(), 0.01)

    @torch.inference_mode(not is_training)  # type: ignore[misc]
    def job() -> None:
        with torch.autocast(device, torch.bfloat16, enabled=precision == "bfloat16"):
            result = net(images)
        if is_training:
            optimizer.zero_grad()
            result = torch.nn.functional.cross_entropy(result.float(), classes)
            result.backward()
            optimizer.step()
        result.cpu()

    return timed(job)


def second_run(contender: Contender) -> float:
    """Times the second of two runs. The first finds memory as another contender left it, unlike
    a real training step, and can take a third longer in a virtual machine."""
    contender()
    return contender()


def compare(program: Path, device: str, names: list[str]) -> None:
    """On all cores or on a GPU, beside the better of PyTorch's two memory layouts."""
    everywhere = all_cores()
    kinds = [("step", "float32"), ("prediction", "float32")]
    columns = ["genrekit", "PyTorch", "Ratio"]
    if device == "cpu":
        columns += ["With huge pages", "Memory", "PyTorch's"]
    else:
        kinds.append(("step", "bfloat16"))
    chosen = [name for name in networks.SHAPES if name in names or not names]
    header("Network", "Work", *columns)
    for name, (work, precision) in product(chosen, kinds):
        setup = [name, work, device, precision]
        peer = [sys.executable, __file__, *setup]
        command = [program, "network", *setup, *networks.SHAPES[name]]
        workers, contenders = {"genrekit": Worker(command, with_huge_pages())}, {}
        if device == "cpu":
            workers |= {layout: Worker([*peer, layout], everywhere) for layout in LAYOUTS}
            workers["huge"] = Worker([*peer, "channels_last"], with_huge_pages())
        else:
            contenders = {
                layout: pytorch(name, work, device, precision, layout) for layout in LAYOUTS
            }
        contenders |= {key: worker.contender() for key, worker in workers.items()}
        times = race({key: partial(second_run, each) for key, each in contenders.items()})
        memory = {key: peak_memory(worker.process) for key, worker in workers.items()}
        for worker in workers.values():
            worker.close()
        own, best = times["genrekit"], min(LAYOUTS, key=times.__getitem__)
        cells = [milliseconds(own), milliseconds(times[best]), f"{times[best] / own:.2f}"]
        if device == "cpu":
            cells += [f"{times['huge'] / own:.2f}", memory["genrekit"], memory[best]]
        row(name, work if precision == "float32" else f"{work}, {precision}", *cells)


if __name__ == "__main__":
    run = pytorch(*sys.argv[1:])
    for _ in sys.stdin:
        print(json.dumps([run(), []]), flush=True)
