"""Flat arrays on a GPU, exchanged with other libraries through DLPack.

Both directions use the capsule "dltensor", which every version of the protocol has."""

import ctypes
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from ._errors import UsageError

CPU, CUDA, CUDA_MANAGED = 1, 2, 13  # of DLDeviceType
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}  # DLDataTypeCode


class _Tensor(ctypes.Structure):
    """DLTensor, with which a capsule's DLManagedTensor begins."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _tensor_in(capsule: Any) -> _Tensor:
    return _Tensor.from_address(_capsule_pointer(capsule, b"dltensor"))


class _AsIfOnHost:
    """Lets NumPy describe a device array, which it then never reads."""

    def __init__(self, array: "DeviceArray") -> None:
        self._array = array
        self.__array_interface__ = array.__cuda_array_interface__


class DeviceArray:
    """A column on the GPU. Take it with torch.from_dlpack(), cupy.from_dlpack() or the like, and do
    not write to it. Its values are ready for any stream."""

    def __init__(self, owner: object, address: int, count: int, dtype: Any, gpu: int) -> None:
        self._owner, self._gpu = owner, gpu
        self._address = address if count else 0
        self.shape, self.dtype = (count,), np.dtype(dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<{len(self)} of {self.dtype} on GPU {self._gpu}>"

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(f"{self!r}: take it with torch.from_dlpack() or cupy.from_dlpack()")

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """Not marked as read-only, which PyTorch would refuse."""
        data = (self._address, False)
        return {"version": 3, "shape": self.shape, "typestr": self.dtype.str, "data": data}

    def __dlpack_device__(self) -> tuple[int, int]:
        return CUDA, self._gpu

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: Any = None,
        dl_device: Any = None,
        copy: bool | None = None,
    ) -> Any:
        """`stream` has nothing to wait for, since Sagitta's own was drained before the call."""
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError(f"{self!r} is lent only where it is; take it first, and then copy it")
        # NumPy's capsule brings a deleter in C, which keeps this array alive until it is called.
        stand_in = np.asarray(_AsIfOnHost(self)) if len(self) else np.empty(0, self.dtype)
        capsule = stand_in.__dlpack__()
        tensor = _tensor_in(capsule)
        tensor.data = self._address
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        return capsule


@dataclass(frozen=True)
class Borrowed:
    """Another library's array. It lasts while its capsule does, which is never marked as used."""

    capsule: Any
    address: int
    count: int
    type_name: str  # as NumPy spells it

    def __len__(self) -> int:
        return self.count


def is_on_device(array: Any) -> bool:
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__"):
        return False
    return bool(array.__dlpack_device__()[0] != CPU)


def borrow(array: Any, gpu: int, stream: int, place: str) -> Borrowed:
    """The array's library makes `stream` wait until the values are ready."""
    kind, number = array.__dlpack_device__()
    if kind != CUDA_MANAGED and (kind, number) != (CUDA, gpu):
        raise UsageError(f"{place} must be on CUDA GPU {gpu}, which is the one that the job uses")
    capsule = array.__dlpack__(stream=stream)
    tensor = _tensor_in(capsule)
    if tensor.ndim != 1 or tensor.lanes != 1:
        raise UsageError(f"{place} must have one dimension, not {tensor.ndim}")
    count = tensor.shape[0]
    if count > 1 and tensor.strides and tensor.strides[0] != 1:
        raise UsageError(
            f"{place} has gaps between its values; return array.contiguous() in PyTorch, or "
            "array.copy() in CuPy"
        )
    type_name = f"{_KINDS.get(tensor.code, 'unknown')}{tensor.bits}"
    return Borrowed(capsule, (tensor.data or 0) + tensor.byte_offset, count, type_name)
