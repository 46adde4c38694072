"""Finding the fields on a sheet, by its template or its ruling, and cutting them out. All of this needs OpenCV."""

import cv2

cv2.setNumThreads(0)  # the pictures are small, and a process with a pool of threads cannot fork safely
