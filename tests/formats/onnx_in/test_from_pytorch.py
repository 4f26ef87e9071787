"""Fresh exports of well-known kinds of network, in miniature, by both of PyTorch's exporters."""

import pytest

from support.onnx_files import kinds, opened

pytestmark = [pytest.mark.peers, pytest.mark.filterwarnings("ignore")]

# Each network's input, and the blocks that its author would expect.
NETWORKS = {
    "lenet": ((1, 16, 16), "Conv MaxPool ReLU Flatten Dense Tanh Dense LogSoftmax"),
    "mobilenet": (
        (3, 12, 12),
        "Conv Clip Conv HardSwish GlobalAveragePool Dense ReLU Dense HardSigmoid Multiply Add "
        "GlobalAveragePool Dense",
    ),
    "efficientnet": (
        (3, 12, 12),
        "Conv SiLU GlobalAveragePool Dense SiLU Dense Sigmoid Multiply GlobalMaxPool Dense",
    ),
    "inception": (
        (3, 13, 13),
        "Conv MaxPool Conv ReLU AveragePool Conv Concat BatchNorm AveragePool Flatten Dense",
    ),
    "unet": (
        (2, 8, 12),
        "MirrorPad Conv GroupNorm PReLU MaxPool ConvTranspose Upsample Resize Resize Concat "
        "Conv GroupNorm PixelShuffle Sigmoid",
    ),
    "shufflenet": (
        (4, 6, 6),
        "Slice Slice Conv Concat ChannelShuffle Slice Slice Multiply GlobalAveragePool Dense",
    ),
    "convnext": ((3, 8, 8), "Conv LayerNorm Conv GELU Conv Add GlobalAveragePool LayerNorm Dense"),
    "attention": (
        (4, 7, 7),
        "Conv ChannelPool ChannelPool Concat Conv Sigmoid Multiply GlobalAveragePool Dense",
    ),
    "signal": (
        (3, 40),
        "Conv ELU Conv Slice Mish AveragePool GELU ELU Softplus GlobalAveragePool GlobalMaxPool "
        "Concat Dense Softmax",
    ),
    "eeg": (
        (4, 30),
        "Conv Conv Function AveragePool Clip Function Flatten Dense",
    ),
    "odd_pools": ((3, 11, 9), None),
    "alexnet": ((3, 9, 9), "Conv ReLU LocalResponseNorm Flatten Dense"),
    "embedding": ((3, 8, 8), None),
}


@pytest.fixture(autouse=True)
def no_progress_thread(monkeypatch):
    monkeypatch.setattr("tqdm.tqdm.monitor_interval", 0)  # the exporter's bar would leave one


def build(name):
    import torch
    from torch import nn
    from torch.nn import functional as f

    def conv(a, b, k=3, **options):
        return nn.Conv2d(a, b, k, **{"padding": k // 2} | options)

    def lenet(x, a, b, c):
        x = f.relu(f.max_pool2d(a((x - 0.13) / 0.31), 2))
        return f.log_softmax(c(f.dropout(b(x.view(x.size(0), -1)).tanh(), training=False)), 1)

    def mobilenet(x, a, b, c, d, e):
        x = f.relu6(a(x))
        y = f.hardswish(b(x))
        y = y * (f.relu6(d(c(f.adaptive_avg_pool2d(y, 1)).relu()) + 3) / 6)
        return e(f.adaptive_avg_pool2d(x + y, 1).flatten(1))

    def efficientnet(x, a, b, c, d):
        x = f.silu(a(x))
        gate = c(f.silu(b(x.mean((2, 3))))).sigmoid().view(x.size(0), -1, 1, 1)
        return d((x * gate.expand_as(x)).amax((2, 3), keepdim=True).squeeze(-1).squeeze(-1))

    def inception(x, a, b, c, d, e):
        x = f.max_pool2d(a(x), 3, 2, ceil_mode=True)
        x = d(torch.cat([x, b(x).relu(), c(f.avg_pool2d(x, 3, 1, 1))], 1))
        return e(f.adaptive_avg_pool2d(x, 2).reshape(-1, 32))

    def unet(x, a, b, c, d, e, g):
        x = c(b(a(x)))
        low = f.max_pool2d(x, 2)
        ups = [d(low), f.interpolate(low, scale_factor=2.0)]
        ups += [f.interpolate(low, (8, 12), None, "bilinear", each) for each in (False, True)]
        return f.pixel_shuffle(e(g(torch.cat([x, *ups], 1))), 2).sigmoid()

    def shufflenet(x, a, b):
        left, right = x.chunk(2, 1)
        x = torch.cat([left, a(right)], 1)
        n, c, h, w = x.shape
        left, right = x.view(n, 2, c // 2, h, w).transpose(1, 2).reshape(n, c, h, w).chunk(2, 1)
        return b((left * right).flatten(2).mean(-1))

    def convnext(x, a, b, c, d, e, g):
        x = a(x)
        x = x + d(f.gelu(c(b(x.permute(0, 2, 3, 1))))).permute(0, 3, 1, 2)
        return g(e(x.mean([-2, -1])))

    def attention(x, a, b, c):
        x = a(x)
        both = torch.cat([x.mean(1, keepdim=True), x.max(1, keepdim=True)[0]], 1)
        return c((x * b(both).sigmoid()).mean((2, 3)))

    def signal(x, a, b, c):
        x = f.avg_pool1d(f.mish(b(f.elu(a(x.transpose(1, 2).transpose(1, 2))))[:, :, :-4]), 2)
        x = f.softplus(f.selu(f.gelu(x, approximate="tanh")))
        return c(torch.cat([x.mean(2), x.amax(2)], 1)).softmax(-1)

    def eeg(x, a, b, c):
        x = f.avg_pool2d(b(a(x.unsqueeze(1))) ** 2, (1, 6), (1, 4))
        return c(x.clamp(min=1e-6).log().flatten(1))

    def odd_pools(x, a):
        x = f.pad(a(x)[:, :, ::2, ::2], (0, 0, 0, 0, 1, 1))
        return f.pixel_unshuffle(f.pad(x, (1, 0, 0, 0), "replicate"), 2)

    def alexnet(x, a, b):
        return b(f.local_response_norm(a(x).relu(), 3, 0.5).flatten(1))

    def embedding(x, a, b):
        x = a((x - x.mean((1, 2, 3), keepdim=True)) / (x.std((1, 2, 3), keepdim=True) + 1e-3))
        return f.normalize(b(f.leaky_relu(x).mean(3).mean(2)))

    linear = nn.Linear
    forward, *parts = {
        "lenet": (lenet, nn.Conv2d(1, 4, 5), linear(144, 8), linear(8, 3)),
        "mobilenet": (
            *(mobilenet, nn.Sequential(conv(3, 6, stride=2, bias=False), nn.BatchNorm2d(6))),
            *(conv(6, 6, groups=6), conv(6, 2, 1), conv(2, 6, 1), linear(6, 3)),
        ),
        "efficientnet": (efficientnet, conv(3, 6), linear(6, 2), linear(2, 6), linear(6, 3)),
        "inception": (
            *(inception, conv(3, 4), conv(4, 2, 5), conv(4, 2, 1)),
            *(nn.BatchNorm2d(8), linear(32, 3)),
        ),
        "unet": (
            *(unet, conv(2, 4, padding_mode="reflect"), nn.GroupNorm(2, 4), nn.PReLU(4)),
            *(nn.ConvTranspose2d(4, 2, 3, 2, 1, 1), nn.InstanceNorm2d(8), conv(18, 8, 1)),
        ),
        "shufflenet": (shufflenet, conv(2, 2), linear(2, 3)),
        "convnext": (
            *(convnext, conv(3, 4), nn.LayerNorm(4), linear(4, 8), linear(8, 4)),
            *(nn.LayerNorm(4), linear(4, 3)),
        ),
        "attention": (attention, conv(4, 4), conv(2, 1), linear(4, 3)),
        "signal": (
            *(signal, nn.Conv1d(3, 4, 4, padding="same")),
            *(nn.Conv1d(4, 4, 3, padding=4, dilation=2), linear(8, 3)),
        ),
        "eeg": (eeg, nn.Conv2d(1, 3, (1, 5)), nn.Conv2d(3, 3, (4, 1)), linear(18, 2)),
        "odd_pools": (odd_pools, conv(3, 4)),
        "alexnet": (alexnet, conv(3, 4, stride=2), linear(100, 3)),
        "embedding": (embedding, conv(3, 4), linear(4, 5)),
    }[name]

    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.parts = nn.ModuleList(parts)

        def forward(self, x):
            return forward(x, *self.parts)

    model = Model().eval()
    for values in model.state_dict().values():
        if values.ndim == 1:
            values += torch.rand(values.shape) / 2
    return model


@pytest.mark.parametrize("opset", [11, 17, None], ids=["opset-11", "opset-17", "dynamo"])
@pytest.mark.parametrize("name", NETWORKS)
def test_an_export_matches_and_reads_like_its_source(name, opset, tmp_path):
    import torch

    torch.manual_seed(0)
    (shape, expected), path = NETWORKS[name], tmp_path / "model.onnx"
    options = {"dynamic_shapes": [{0: "batch"}]}
    if opset:
        options = {"dynamo": False, "opset_version": opset, "input_names": ["x"]}
        options["dynamic_axes"] = {"x": {0: "batch"}} if opset == 11 else None
    torch.onnx.export(build(name), (torch.zeros(1 if opset else 2, *shape),), path, **options)
    network = opened(path)
    assert expected in (kinds(network), None)
    assert any(block.name.startswith("parts.0") for block in network.blocks)


@pytest.mark.parametrize(("side", "size"), [(7, (4, 3)), (1, 3), (6, 4)])
def test_adaptive_pooling_between_any_sizes_is_one_block(side, size, tmp_path):
    import torch
    from torch import nn

    model = nn.Sequential(nn.Conv2d(2, 3, 1), nn.AdaptiveAvgPool2d(size), nn.Flatten()).eval()
    torch.onnx.export(model, (torch.zeros(2, 2, side, side),), tmp_path / "model.onnx")
    assert kinds(opened(tmp_path / "model.onnx")) == "Conv Resize Flatten"
