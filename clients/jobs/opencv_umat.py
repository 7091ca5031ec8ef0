"""OpenCV's functions on UMat, against the same functions on ordinary arrays.

OpenCV falls back to its own code without a word when a kernel fails, so this counts our launches.
"""

import cv2
import numpy as np

from clpy_runtime.core.launch import Launch
from clpy_runtime.core.observers import Observer

launches = 0


class Counter(Observer):
    def submitted(self, queue, command, after, execution):
        global launches
        launches += isinstance(command, Launch)


Counter().start()
assert cv2.ocl.useOpenCL()
noise = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
colour = cv2.resize(noise, (320, 240), interpolation=cv2.INTER_CUBIC)
grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
real = grey.astype(np.float32) / 255
TURN = cv2.getRotationMatrix2D((160, 120), 20, 1.1)
BOX = np.ones((5, 5), np.uint8)

# name: the input, the operation, and how far the results may differ on average
OPERATIONS = {
    "addWeighted": (colour, lambda m: cv2.addWeighted(m, 0.3, m, 0.5, 7), 0.1),
    "cvtColor": (colour, lambda m: cv2.cvtColor(m, cv2.COLOR_BGR2HSV), 0.1),
    "threshold": (grey, lambda m: cv2.threshold(m, 128, 255, cv2.THRESH_BINARY)[1], 0),
    "transpose": (colour, cv2.transpose, 0),
    "resize": (colour, lambda m: cv2.resize(m, (211, 173)), 0.5),
    "warpAffine": (grey, lambda m: cv2.warpAffine(m, TURN, (320, 240)), 0.5),
    "GaussianBlur": (colour, lambda m: cv2.GaussianBlur(m, (7, 7), 1.5), 0.5),
    "blur": (grey, lambda m: cv2.blur(m, (9, 9)), 0.1),
    "medianBlur": (grey, lambda m: cv2.medianBlur(m, 5), 0),
    "bilateralFilter": (grey, lambda m: cv2.bilateralFilter(m, 5, 30, 3), 0.6),
    "filter2D": (real, lambda m: cv2.filter2D(m, -1, BOX / np.float32(25)), 1e-6),
    "Sobel": (grey, lambda m: cv2.Sobel(m, cv2.CV_32F, 1, 0), 1e-4),
    "dilate": (grey, lambda m: cv2.dilate(m, BOX), 0),
    "Canny": (grey, lambda m: cv2.Canny(m, 50, 120), 0.5),
    "pyrDown": (colour, cv2.pyrDown, 0.1),
    "equalizeHist": (grey, cv2.equalizeHist, 0.1),
    "CLAHE": (grey, cv2.createCLAHE().apply, 0.1),
    "integral": (grey, cv2.integral, 0),
    "cornerHarris": (real, lambda m: cv2.cornerHarris(m, 3, 3, 0.04), 1e-6),
    "matchTemplate": (real, lambda m: cv2.matchTemplate(m, real[:9, :9], cv2.TM_SQDIFF), 1e-3),
    "dft": (real, lambda m: cv2.dft(m, flags=cv2.DFT_COMPLEX_OUTPUT), 1e-3),
    "gemm": (real[:, :240].copy(), lambda m: cv2.gemm(m, m, 2, m, 1), 1e-3),
    "exp": (real, cv2.exp, 1e-6),
    "sumElems": (colour, cv2.sumElems, 0),
    "minMaxLoc": (real, lambda m: cv2.minMaxLoc(m)[:2], 0),
    "meanStdDev": (grey, lambda m: cv2.meanStdDev(m, mask=m)[1], 1e-4),
}

faults = []
for name, (image, operation, tolerance) in OPERATIONS.items():
    before = launches
    result = operation(cv2.UMat(image))
    result = result.get() if isinstance(result, cv2.UMat) else result
    difference = np.abs(np.subtract(result, operation(image), dtype=float)).mean()
    if launches == before or not difference <= tolerance:
        faults.append(f"{name}: {launches - before} launches, differs by {difference:g}")
assert not faults, faults
print(f"{len(OPERATIONS)} functions agree with OpenCV's own code, in {launches} launches")
