"""tinygrad trains a small convolutional network to tell rows from columns."""

import numpy as np
from numpy.testing import assert_allclose
from tinygrad import Device, Tensor, TinyJit, nn
from tinygrad.helpers import Context

assert Device.DEFAULT == "CL"
Tensor.manual_seed(0)
random = np.random.default_rng(0)

a, b = random.random((2, 64, 64), np.float32)
assert_allclose((Tensor(a) @ Tensor(b)).numpy(), a @ b, rtol=1e-5)


def examples(count):
    images, labels = random.normal(0, 0.3, (count, 1, 8, 8)), random.integers(0, 2, count)
    for image, label in zip(images, labels, strict=True):
        (image[0].T if label else image[0])[random.integers(8)] += 1
    return Tensor(images.astype(np.float32)), Tensor(labels.astype(np.int32))


convolution, classifier = nn.Conv2d(1, 8, 3), nn.Linear(72, 2)
optimiser = nn.optim.Adam(nn.state.get_parameters([convolution, classifier]), lr=0.02)


def model(images):
    return classifier(convolution(images).relu().max_pool2d().flatten(1))


@TinyJit
def step(images, labels):
    optimiser.zero_grad()
    loss = model(images).sparse_categorical_crossentropy(labels).backward()
    return loss.realize(*optimiser.schedule_step())


with Context(TRAINING=1):
    losses = [step(*examples(64)).item() for _ in range(60)]
images, labels = examples(256)
accuracy = (model(images).argmax(1) == labels).mean().item()
assert accuracy > 0.95, (losses, accuracy)
print(f"loss {losses[0]:.3f} to {losses[-1]:.3f}, accuracy {accuracy:.1%}")
