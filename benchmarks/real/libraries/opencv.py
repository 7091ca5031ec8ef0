"""OpenCV's transparent API, checked against its own code for the CPU."""

import cv2
import numpy as np

from benchmarks.real.libraries import Call, close, noise

cv2.setNumThreads(1)
cv2.ocl.setUseOpenCL(True)
assert cv2.ocl.useOpenCL(), "OpenCV finds no device"

SIZE = (1920, 1080)
COLOUR = cv2.resize(np.uint8(256 * noise(135, 240, 3)), SIZE, interpolation=cv2.INTER_CUBIC)
GREY = cv2.cvtColor(COLOUR, cv2.COLOR_BGR2GRAY)


def _call(function, *images, times=1, tolerance=0.02, misses=0.01):
    on_device = [cv2.UMat(image) for image in images]

    def is_right(result):
        return close(result.get(), function(*images), tolerance, misses)

    return Call(lambda: function(*on_device), cv2.ocl.finish, is_right, times)


def gaussian():
    return _call(lambda image: cv2.GaussianBlur(image, (7, 7), 1.5), COLOUR, times=3)


def cvtcolor():
    return _call(lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2HSV), COLOUR, times=10)


def resize():
    return _call(lambda image: cv2.resize(image, (2560, 1440)), COLOUR, times=3)


def warp():
    turn = cv2.getRotationMatrix2D((960, 540), 17, 1.1)
    return _call(lambda image: cv2.warpAffine(image, turn, SIZE), COLOUR, times=2)


def median():
    return _call(lambda image: cv2.medianBlur(image, 5), GREY, times=2)


def dilate():
    return _call(lambda image: cv2.dilate(image, np.ones((5, 5), np.uint8)), GREY, times=3)


def bilateral():
    return _call(lambda image: cv2.bilateralFilter(image, 9, 50, 5), GREY)


def canny():
    return _call(lambda image: cv2.Canny(image, 40, 120), GREY, times=2)


def farneback():
    def flow(before, after):
        return cv2.calcOpticalFlowFarneback(before, after, None, 0.5, 3, 15, 3, 5, 1.2, 0)

    frame = GREY[:480, :640].copy()
    return _call(flow, frame, np.roll(frame, 2, 1), tolerance=0.1, misses=0.05)


def nlmeans():
    corner = GREY[:160, :256].copy()
    return _call(lambda image: cv2.fastNlMeansDenoising(image, None, 10, 7, 21), corner)
