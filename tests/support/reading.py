"""Reads a file as the worker process does, without the process."""

from citewell.knowledge import parse_worker
from citewell.knowledge.parsing import Parsed, reader_for
from citewell.sdk import UnreadableDocument
from citewell_readers import READERS


def read(name, content, recognizer=None) -> Parsed:
    content = content.encode() if isinstance(content, str) else content
    job = parse_worker.Job(content, reader_for(name, READERS), recognizer, parse_worker.Limits())
    *steps, end = parse_worker.read(job)
    if isinstance(end, parse_worker.Failed):
        raise UnreadableDocument(end.cause)
    return Parsed([chunk for step in steps for chunk in step.chunks], end.warning)


def text_of(name, content, recognizer=None) -> str:
    return "\n".join(chunk.text for chunk in read(name, content, recognizer).chunks)
