// Exchanging arrays with other libraries, without copies.
#pragma once

#include "bindings/bindings.hpp"

namespace headrace::bindings {

/// Only an array that is held may have a type other than the pixel types.
enum class Access { Read, Write, Hold };

/// Refers to any array with the buffer protocol, DLPack or `__cuda_array_interface__`, ready on `stream`.
/// `what` names the argument in errors.
Tensor import_array(nb::handle array, const Stream& stream, Access access, const char* what);
/// The same for a DLPack capsule of writable memory, on which no other stream has work.
Tensor import_capsule(nb::handle capsule, const Stream& stream, const char* what);

nb::object export_dlpack(const Tensor& tensor, nb::handle stream, nb::handle max_version,
                         nb::handle dl_device, nb::handle copy);
nb::tuple dlpack_device(const Device& device);
nb::dict export_cuda_array(const Tensor& tensor);
/// Lets the caller change what a job on `stream` read to fill `written`. One who names no stream may go on on
/// any, so the host waits. Otherwise the default stream and the other libraries' current ones do.
void release_inputs(const Tensor& written, const Stream& stream);
/// The values on the host. NumPy has no bfloat16, so that becomes float32.
nb::object export_numpy(const Tensor& tensor);
/// The same, but bfloat16 becomes its bits, as uint16.
nb::object export_bits(const Tensor& tensor);

/// The tensor's memory from `first` elements on, in another shape.
Tensor strided_view(const Tensor& tensor, Shape shape, Shape strides, std::int64_t first = 0);
void bind_views(nb::module_& module);

/// NumPy's string for a type, or null for bfloat16.
const char* typestr_of(DType dtype);

}  // namespace headrace::bindings
