import numpy as np
import pytest
from scipy import signal

from edge_mnn.nn.conv import ConvNetwork
from edge_mnn.nn.layers import Chain, Conv, GlobalMax, PixelShuffle, Residual
from edge_mnn.nn.recogniser import new_recogniser
from edge_mnn.nn.segmenter import new_segmenter
from edge_mnn.training.fit import cross_entropy, fit

STEP = 1e-6

LAYERS = {
    "plain": lambda: Conv(3, 4),
    "strided": lambda: Conv(3, 4, (4, 3), stride=(2, 1)),
    "dilated": lambda: Conv(3, 2, dilation=2, relu=False),
    "pointwise": lambda: Conv(3, 5, (1, 1)),
    "dense": lambda: Conv(3, 4, (6, 8), padding=(0, 0)),
    "whole height": lambda: Conv(3, 4, (6, 3), padding=(0, 1)),
    "residual": lambda: Residual(Conv(3, 3)),
    "global bias": lambda: Residual(GlobalMax(), Conv(3, 3, (1, 1), relu=False)),
    "down and up": lambda: Residual(Conv(3, 12, stride=(2, 2)), PixelShuffle()),
    "unfold across": lambda: Chain(Conv(3, 4), PixelShuffle((1, 2))),
}


def in_double_precision(layer, rng):
    layer.randomise(rng)
    for parameter in layer.parameters():
        parameter.value = parameter.value + rng.normal(0, 0.05, parameter.value.shape)
    return layer


def slope(function, array, direction):
    """Of function() as `array` moves along `direction`, from the forward pass alone."""
    array += STEP * direction
    above = function()
    array -= 2 * STEP * direction
    below = function()
    array += STEP * direction
    return (above - below) / (2 * STEP)


def check_gradients(layer, inputs, rng, of_inputs):
    outputs, backward = layer.forward(inputs)
    upstream = rng.normal(size=outputs.shape)
    downstream = backward(upstream)
    pairs = [(parameter.value, parameter.gradient) for parameter in layer.parameters()]
    for array, gradient in pairs + [(inputs, downstream)] * of_inputs:
        direction = rng.normal(size=array.shape)
        expected = slope(lambda: np.sum(layer(inputs) * upstream), array, direction / np.linalg.norm(direction))
        assert np.sum(gradient * direction) / np.linalg.norm(direction) == pytest.approx(expected, rel=1e-4, abs=1e-6)


@pytest.mark.parametrize("name", LAYERS)
def test_gradients_match_finite_differences(name):
    rng = np.random.default_rng(7)
    check_gradients(in_double_precision(LAYERS[name](), rng), rng.normal(size=(2, 6, 8, 3)), rng, of_inputs=True)


@pytest.mark.parametrize(
    ("build", "shape"),
    [
        (new_segmenter, (2, 16, 24, 3)),
        (new_recogniser, (2, 32, 12, 2)),
        (lambda: ConvNetwork((3, 4, 5, 6)).layers, (2, 28, 28, 1)),
    ],
)
def test_gradients_of_whole_networks_match_finite_differences(build, shape):
    rng = np.random.default_rng(8)
    check_gradients(in_double_precision(build(), rng), rng.normal(size=shape), rng, of_inputs=False)


def test_the_gradient_of_cross_entropy_matches_finite_differences():
    rng = np.random.default_rng(9)
    outputs, labels = rng.normal(size=(3, 1, 5, 16)), np.array([4, 0, 17])
    direction = rng.normal(size=outputs.shape)
    expected = slope(lambda: cross_entropy(outputs, labels)[0], outputs, direction)
    assert np.sum(cross_entropy(outputs, labels)[1] * direction) == pytest.approx(expected, rel=1e-5)


def test_convolution_matches_scipy():
    rng = np.random.default_rng(10)
    layer = in_double_precision(Conv(2, 1, (3, 5), stride=(2, 1), relu=False), rng)
    picture = rng.normal(size=(6, 9, 2))
    kernel = layer.weights.value.reshape(3, 5, 2)
    expected = sum(signal.correlate2d(picture[..., c], kernel[..., c], "same") for c in range(2)) + layer.bias.value
    np.testing.assert_allclose(layer(picture[None])[0, :, :, 0], expected[::2], atol=1e-12)


def test_fitting_a_loaded_network_teaches_it_and_changes_its_name():
    rng = np.random.default_rng(11)
    network = ConvNetwork.from_arrays(ConvNetwork.new(rng, (4, 8, 8, 16)).arrays())
    inputs, labels = rng.random((10, 28, 28, 1), np.float32) ** 4, np.arange(10)
    before = network.name
    for _ in fit(network.layers, [(inputs, labels)] * 150, cross_entropy, steps=150, rate=0.01):
        pass
    assert network.query(inputs.reshape(10, 784)).argmax(axis=0).tolist() == labels.tolist()
    assert network.name != before
