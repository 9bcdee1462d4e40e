"""Puts frames through OpenCV's OpenCL paths, and prints a checksum of the results. For benches/watch.rs."""

import zlib

import cv2
import numpy

assert cv2.ocl.useOpenCL()
random = numpy.random.default_rng(0)
checksum = 0
for _ in range(20):
    frame = cv2.UMat(random.integers(0, 256, (480, 640, 3), numpy.uint8))
    grey = cv2.GaussianBlur(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), (5, 5), 1.5)
    edges = cv2.dilate(cv2.equalizeHist(grey), None)
    turned = cv2.warpAffine(grey, cv2.getRotationMatrix2D((320, 240), 30, 1), (640, 480))
    for result in edges, cv2.resize(turned, (320, 240)), cv2.Sobel(grey, cv2.CV_16S, 1, 0):
        checksum = zlib.crc32(result.get(), checksum)
print(checksum)
