"""The structs of <sagitta/sagitta.h> under their C names. A test checks them with the compiler."""

from ctypes import (
    CFUNCTYPE,
    POINTER,
    PYFUNCTYPE,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_size_t,
    c_uint8,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any

SG_INTERFACE_MAJOR, SG_INTERFACE_MINOR = 1, 1
SG_OK, SG_END, SG_FAILED, SG_INVALID, SG_OUT_OF_MEMORY, SG_CANCELLED, SG_WAITING = range(7)
SG_PER_EVENT, SG_CONDITION, SG_TALLY, SG_HISTOGRAM = range(4)
SG_PARAM_STRING = 4
SG_MAX_COLUMNS = 128
SG_MODE_RUN, SG_MODE_PLAN = range(2)
DEVICES = ("auto", "cpu", "gpu")  # by SgDevice
TYPES = (None, "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8")  # by SgType

Names = POINTER(c_char_p)


def _each(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


def _list_of(kind: Any) -> Any:
    return POINTER(POINTER(kind))


class SgError(Structure):
    _fields_ = (("status", c_int), ("message", c_char * 2044))


class SgColumn(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int),
        ("offset", c_uint32),
        *_each(c_char_p, "unit description counted_by refers_to ratio ratio_of"),
        ("optional", c_bool),
    )


class SgSchema(Structure):
    _fields_ = (
        *_each(c_uint32, "size column_size view_size n_columns"),
        ("columns", c_void_p),
        *_each(c_char_p, "name description"),
        ("kind", c_int),
        *_each(c_void_p, "check check_conditions"),
        ("is_checked", c_bool),
        *_each(c_char_p, "rows_of relative_to"),
    )


class SgRows(Structure):
    _fields_ = (*_each(c_uint32, "count capacity"), *_each(c_void_p, "offsets handle"))


class SgView(Structure):
    _fields_ = (*_each(SgRows, "rows items"), ("first_item", c_void_p))


class SgAny(Structure):
    _fields_ = (
        *SgView._fields_,
        ("columns", c_void_p * SG_MAX_COLUMNS),
        ("n_columns", c_uint32),
        *_each(c_uint8 * SG_MAX_COLUMNS, "types in_list"),
    )


class SgProduct(Structure):
    _fields_ = (
        ("size", c_uint32),
        ("label", c_char_p),
        ("schema", POINTER(SgSchema)),
        *_each(c_void_p, "offsets item_offsets"),
        ("columns", POINTER(c_void_p)),
    )


class SgBatch(Structure):
    _fields_ = (
        *_each(c_uint32, "size n_events"),
        *_each(c_void_p, "ids source_ids statuses"),
        ("skip_reason", c_char_p),
        ("n_products", c_uint32),
        ("products", _list_of(SgProduct)),
        ("n_streams", c_uint32),
        ("streams", POINTER(c_void_p)),
        ("n_conditions", c_uint32),
        ("conditions", _list_of(SgProduct)),
        ("conditions_checksum", c_uint64),
    )


class SgParam(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int),
        ("offset", c_uint32),
        ("value", c_double),
        ("text", c_char_p),
        *_each(c_double, "min max"),
        *_each(c_void_p, "unit help choices fields"),
        ("record_size", c_uint32),
        *_each(c_bool, "required is_path"),
    )


class SgPort(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("schema", POINTER(SgSchema)),
        ("offset", c_uint32),
        *_each(Names, "columns optional_columns"),
        *_each(c_char_p, "default_label help"),
        *_each(c_bool, "optional is_list"),
        ("rows_of", c_char_p),
        ("any_schema", c_bool),
    )


class SgGpuBatch(Structure):
    _fields_ = (("n_events", c_uint32), *_each(c_void_p, "stop source_ids"))


class SgHost(Structure):
    _fields_ = (
        ("size", c_uint32),
        ("fail", CFUNCTYPE(c_int, c_void_p, c_char_p, c_int, c_char_p, c_void_p)),
        ("grow", PYFUNCTYPE(c_bool, c_void_p, c_void_p, c_uint64)),  # too quick to release the GIL
        *_each(c_void_p, "scratch table"),
        ("offer", CFUNCTYPE(c_int, c_void_p, c_char_p, POINTER(SgSchema), Names, c_void_p)),
        *_each(c_void_p, "scratch_rows gpu_error uses_file tell_provenance open_output"),
        ("run_tasks", c_void_p),
        ("input_schema", CFUNCTYPE(POINTER(SgSchema), c_void_p, c_void_p)),
        ("read_column", CFUNCTYPE(c_int, c_void_p, c_void_p, c_char_p, c_char_p, c_int)),
        *_each(c_void_p, "add_column inherit_columns"),
        ("gpu_copy", CFUNCTYPE(None, c_void_p, c_void_p, c_void_p, c_size_t)),
        ("gpu_wait", CFUNCTYPE(c_int, c_void_p)),
        *_each(c_void_p, "gpu_layout set_bins"),
        ("renew", CFUNCTYPE(c_int, c_void_p, c_void_p)),
    )


class SgCall(Structure):
    _fields_ = (
        ("size", c_uint32),
        ("host", POINTER(SgHost)),
        ("user_data", c_void_p),
        ("status", c_int),
        ("vector_bits", c_uint32),
        ("source_id", c_uint64),
        ("event_status", c_uint8),
        ("progress", c_double),
        ("stream", c_void_p),
        ("gpu", SgGpuBatch),
        ("event_id", c_uint64),
        ("skip_reason", c_char_p),
        ("bookmark", c_uint64),
        ("continues_batch", c_bool),
        ("events_wanted", c_uint64),
        ("worker", c_void_p),
        ("n_events", c_uint32),
        *_each(c_void_p, "ids source_ids"),
        ("gpu_number", c_uint32),
        *_each(c_bool, "is_live passes_over"),
        ("patience", c_double),
    )


OpenSource = CFUNCTYPE(c_int, c_void_p, POINTER(SgCall), c_void_p)
Read = CFUNCTYPE(c_int, c_void_p, POINTER(SgCall))
Method = CFUNCTYPE(c_int, c_void_p, c_void_p)  # the same, with the call as a plain address
SgPythonLoader = CFUNCTYPE(c_void_p, c_char_p, POINTER(SgError))


class SgPlugin(Structure):
    _fields_ = (
        *_each(c_uint32, "size param_size port_size"),
        *_each(c_uint16, "interface_major interface_minor"),
        *_each(c_char_p, "name help"),
        ("module_size", c_uint32),
        *_each(c_void_p, "params inputs outputs prepare produce_cpu produce_gpu recognise"),
        ("open_source", OpenSource),
        ("read", Read),
        *_each(c_void_p, "open_sink write close seek recall checkpoint"),
        ("signature", c_char_p),
        ("probe_gpu", c_void_p),
        ("is_trusted", c_bool),
        ("source_checksum", c_char_p),
        *_each(c_bool, "simulates bits_may_vary"),
        *_each(c_void_p, "declare produce_batch start_worker stop_worker rehearse"),
        *_each(c_bool, "seeks_anywhere omits_empty_events"),
    )


class SgOptions(Structure):
    _fields_ = (
        ("size", c_uint32),
        ("mode", c_int),
        ("inputs", Names),
        ("output", c_char_p),
        *_each(Names, "keep reuse"),
        ("device", c_int),
        *_each(c_uint32, "gpu threads streams batch vector_bits"),
        *_each(c_uint64, "max_events memory"),
        *_each(c_bool, "overwrite skip_failed_events poison"),
        ("poison_byte", c_uint8),
        *_each(c_bool, "starve resume"),
        *_each(c_uint32, "shard n_shards"),
        ("checkpoint_seconds", c_double),
        ("side_inputs", Names),
        ("side_outputs", c_void_p),
        ("keeps_relative_paths", c_bool),
        ("mended", Names),
        ("team_size", c_uint32),
        ("isolates_team", c_bool),
        ("joined", Names),
        ("conditions", c_char_p),
        ("event_ids", POINTER(c_uint64)),
        ("n_event_ids", c_uint64),
        ("delay", c_double),
    )


class SgModuleReport(Structure):
    _fields_ = (
        *_each(c_char_p, "label plugin"),
        ("device", c_int),
        *_each(c_bool, "lacks_gpu_method is_condition"),
        ("n_inputs", c_uint32),
        ("inputs", c_void_p),
        ("seconds", c_double),
        ("rows", c_uint64),
        *_each(c_double, "last_start last_seconds"),
        ("bits_may_vary", c_bool),
        ("events", c_uint64),
    )


class SgTally(Structure):
    _fields_ = (
        ("label", c_char_p),
        ("column", POINTER(SgColumn)),
        ("sum", c_uint64),
        ("ratio", c_double),
    )


class SgPathReport(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("is_filter", c_bool),
        *_each(c_uint32, "prescale offset n_requirements"),
        *_each(c_void_p, "requirements tested summed"),
        *_each(c_uint64, "tried accepted"),
    )


class SgStreamReport(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("paths", Names),
        ("n_kept", c_uint32),
        ("kept", c_void_p),
        ("products", _list_of(SgProduct)),
        ("events", c_uint64),
    )


class SgJoinReport(Structure):
    _fields_ = (("path", c_char_p), *_each(c_uint64, "events matched"))


class SgReport(Structure):
    _fields_ = (
        *_each(c_char_p, "chain reader gpu_name no_gpu_reason"),
        *_each(c_uint32, "gpu_driver_version gpu_runtime_version"),
        *_each(c_uint32, "threads streams batch vector_bits"),
        ("read", Names),
        *_each(c_uint32, "n_modules n_kept n_conditions n_tallies"),
        ("modules", _list_of(SgModuleReport)),
        ("kept", c_void_p),
        *_each(_list_of(SgProduct), "products conditions"),
        ("tallies", _list_of(SgTally)),
        *_each(c_uint64, "events events_kept events_skipped events_cycled repeats"),
        *_each(c_uint64, "peak_host_bytes peak_device_bytes"),
        ("progress", c_double),
        ("last_worker", c_uint32),
        ("events_resumed", c_uint64),
        ("provenance", c_void_p),
        *_each(c_char_p, "unfinished_input accounts"),
        *_each(c_uint32, "n_paths n_event_streams n_histograms"),
        ("paths", _list_of(SgPathReport)),
        ("event_streams", _list_of(SgStreamReport)),
        ("histograms", _list_of(SgProduct)),
        *_each(c_uint32, "n_changes n_joins"),
        ("joins", _list_of(SgJoinReport)),
        ("idle", Names),
    )


_error = POINTER(SgError)
# The result, then the arguments. Chains, jobs and catalogues are opaque.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "sg_catalogue_open": (c_void_p,),
    "sg_catalogue_close": (None, c_void_p),
    "sg_catalogue_plugins": (Names, c_void_p),
    "sg_catalogue_is_users": (c_bool, c_void_p, c_char_p),
    "sg_catalogue_plugin": (POINTER(SgPlugin), c_void_p, c_char_p, _error),
    "sg_chain_open": (c_void_p, c_char_p, _error),
    "sg_chain_set": (c_int, c_void_p, c_char_p, _error),
    "sg_chain_add_plugin": (None, c_void_p, POINTER(SgPlugin), c_void_p),
    "sg_chain_close": (None, c_void_p),
    "sg_chain_set_python_loader": (None, c_void_p, SgPythonLoader),
    "sg_hold_memory": (None, c_void_p),
    "sg_release_memory": (None, c_void_p),
    "sg_wait_for_all_streams": (c_int, _error),
    "sg_job_open": (c_void_p, c_void_p, POINTER(SgOptions), _error),
    "sg_job_next": (c_int, c_void_p, _list_of(SgBatch), _error),
    "sg_job_release": (None, c_void_p, POINTER(SgBatch)),
    "sg_job_cancel": (None, c_void_p),
    "sg_job_stop": (c_int, c_void_p, _error),
    "sg_job_report": (POINTER(SgReport), c_void_p),
    "sg_job_close": (None, c_void_p),
}
