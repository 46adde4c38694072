"""Train a small network with PyTorch on a desktop, and export it for `edge-mnn import`. It needs no edge_mnn.

pip install torch numpy onnx onnxscript
python train_with_pytorch.py mnist_train.csv digits.onnx
"""

import sys

import numpy as np
import torch
from torch import nn

EPOCHS, BATCH = 3, 32

rows = torch.from_numpy(np.loadtxt(sys.argv[1], np.uint8, delimiter=","))  # a label and 784 pixels in each
labels, pictures = rows[:, 0].long(), rows[:, 1:].reshape(-1, 1, 28, 28) / 255

torch.manual_seed(0)
network = nn.Sequential(
    *(nn.Conv2d(1, 16, 5), nn.MaxPool2d(2), nn.ReLU()),
    *(nn.Conv2d(16, 32, 5), nn.MaxPool2d(2), nn.ReLU()),
    *(nn.Flatten(), nn.Linear(32 * 4 * 4, 10)),
)
optimiser = torch.optim.Adam(network.parameters(), lr=0.002)
for epoch in range(1, EPOCHS + 1):
    for batch in torch.randperm(len(rows)).split(BATCH):
        loss = nn.functional.cross_entropy(network(pictures[batch]), labels[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    print(f"epoch {epoch}: loss {loss.item():.3f}")

# One file, for batches of any size.
torch.onnx.export(network.eval(), (pictures[:2],), sys.argv[2], dynamic_shapes=[{0: "batch"}], external_data=False)
