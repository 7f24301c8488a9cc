"""Decode every file, and list the formats, the bad files, and those that take the slow path."""

import argparse
import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import PIL.Image

import headrace as hr
from headrace import _core
from headrace._cli import inputs, options, progress, videos
from headrace._cli.errors import CommandError, needing_memory, one_line, printable
from headrace._lazy import _open

_QUEUED_FILES = 1024
_EXAMPLES = 5
_DECODERS = {"host": "on host threads", "pillow": "by Pillow"}


class BadFilesError(CommandError):
    status = 3


class _Finding(NamedTuple):
    source: str
    error: str = ""
    format: str = ""
    mode: str = ""
    decoder: str = ""
    reason: str = ""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The JSON has files, a count, and the lists formats (format, mode, files), bad (source, reason), "
        "slow (source, decoder, reason) and misnamed (source, format). It is the same on a machine without "
        "a GPU."
    )
    options.add_inputs(parser, "a folder, an image, a video, or @list.txt")
    options.add_device(parser, batches=False)
    parser.add_argument("--json", action="store_true", help="print one JSON object, with every file named")


def _examine(source: str, device: hr.Device) -> _Finding:
    try:
        with needing_memory([source]):
            if videos.is_video(source):
                return _examine_video(source, device)
            image = hr.open(source)
            # Pillow has already decoded a file that has no node.
            node = image._content
            if node is not None:
                _core.compute(_core.Batch([node]), device, None, None, "CHW", "raise")
            decoder, reason = _route(image, node)
        return _Finding(source, "", image.format or "", image.mode, decoder, reason)
    except OSError as error:
        return _Finding(source, _open.failure_of(source, error).reason)
    except ValueError as error:  # The file exceeds a limit in `hr.settings`.
        return _Finding(source, one_line(error))


def _examine_video(source: str, device: hr.Device) -> _Finding:
    video = videos.opened(source)
    videos.decode_all(video, device)
    frame = video[:1]._batch[0]
    decoder = "gpu" if frame.decoder == "gpu" else "host"
    return _Finding(source, "", *videos.kind_of(video), decoder, frame.decoder_reason)


def _route(image: hr.Image, node: _core.Node | None) -> tuple[str, str]:
    """What decodes the file, and why that is not a GPU."""
    if node is None or node.decoder == "pixels":
        return "pillow", f"{image.format} {image.mode}"
    if node.decoder == "gpu":
        return "gpu", ""
    return "host", node.decoder_reason or f"it is a {image.format} file"


def _findings(sources: Sequence[str], device: hr.Device) -> Iterator[_Finding]:
    """Each thread holds one image at a time."""
    with ThreadPoolExecutor(hr.settings.threads) as threads:
        for start in range(0, len(sources), _QUEUED_FILES):
            yield from threads.map(
                lambda path: _examine(path, device), sources[start : start + _QUEUED_FILES]
            )


def _is_misnamed(found: _Finding) -> bool:
    named = PIL.Image.registered_extensions().get(os.path.splitext(found.source)[1].lower())
    return named is not None and named != found.format and {named, found.format} != {"JPEG", "MPO"}


def survey(sources: Sequence[str], device: hr.Device) -> dict[str, Any]:
    """Returns what `--json` prints."""
    kinds: Counter[tuple[str, str]] = Counter()
    bad, slow, misnamed = [], [], []
    with progress.bar(len(sources), "files") as bar:
        for found in _findings(sources, device):
            bar.update()
            if found.error:
                bad.append({"source": found.source, "reason": found.error})
                bar.set_postfix(bad=len(bad), refresh=False)
                continue
            kinds[found.format, found.mode] += 1
            if found.decoder in _DECODERS:
                slow.append({"source": found.source, "decoder": found.decoder, "reason": found.reason})
            if _is_misnamed(found):
                misnamed.append({"source": found.source, "format": found.format})
    formats = [{"format": name, "mode": mode, "files": count} for (name, mode), count in kinds.most_common()]
    return {"files": len(sources), "formats": formats, "bad": bad, "slow": slow, "misnamed": misnamed}


def _grouped(title: str, entries: list[tuple[str, str]]) -> Iterator[str]:
    """Each kind's count and first files."""
    groups = defaultdict(list)
    for kind, source in entries:
        groups[kind].append(source)
    if groups:
        yield from ("", f"{title}:")
    for kind, sources in sorted(groups.items(), key=lambda group: -len(group[1])):
        yield f"{len(sources):>10,}  {kind}"
        yield from (f"{'':14}{source}" for source in sources[:_EXAMPLES])
        if len(sources) > _EXAMPLES:
            yield f"{'':14}and {len(sources) - _EXAMPLES:,} more, which --json names"


def _report(result: dict[str, Any]) -> Iterator[str]:
    counts = (f"{len(result[key]):,} {key}" for key in ("bad", "slow", "misnamed"))
    yield f"{result['files']:,} files: {', '.join(counts)}"
    if result["formats"]:
        yield from ("", "Formats and modes:")
        yield from ("{files:>10,}  {format} {mode}".format(**kind) for kind in result["formats"])
    slow = [(f"{_DECODERS[file['decoder']]}: {file['reason']}", file["source"]) for file in result["slow"]]
    yield from _grouped("Slow, because a GPU does not decode them", slow)
    misnamed = [(f"really {file['format']}", file["source"]) for file in result["misnamed"]]
    yield from _grouped("Misnamed, and read by their content", misnamed)
    if result["bad"]:
        yield from ("", "Bad:")
        yield from ("  {source}: {reason}".format(**file) for file in result["bad"])


def main(args: argparse.Namespace) -> None:
    device = options.device_of(args)
    result = survey(inputs.find(args.inputs, with_videos=True), device)
    print(json.dumps(result) if args.json else "\n".join(map(printable, _report(result))), flush=True)
    if result["bad"]:
        raise BadFilesError(f"{len(result['bad']):,} of {result['files']:,} files cannot be decoded")
