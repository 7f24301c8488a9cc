// torchvision's transforms, with its distributions and Pillow's pixels.
#pragma once

#include "headrace/transforms/basic.hpp"
#include "headrace/transforms/colour.hpp"
#include "headrace/transforms/geometry.hpp"
#include "headrace/transforms/policies.hpp"
