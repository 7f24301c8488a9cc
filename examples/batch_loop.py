"""The job of cvcuda_loop.py with `hr.Batch`. The pixels are Pillow's, so the resize is antialiased.

torchrun --nproc-per-node 8 examples/batch_loop.py FOLDER
"""

import headrace as hr
import numpy as np
from camera_job import arguments, batches, train_on
from headrace.torch import stack


def main() -> None:
    args = arguments(__doc__)
    for clips, (sizes, crops, angles) in batches(args):
        boxes = np.hstack([crops[:, :2], crops[:, :2] + crops[:, 2:]])
        batch = hr.Batch(clips).resize(sizes, hr.Resampling.BILINEAR).crop(boxes)
        train_on(stack(batch.rotate(angles, hr.Resampling.BILINEAR), device="cpu" if args.cpu else None))


if __name__ == "__main__":
    main()
