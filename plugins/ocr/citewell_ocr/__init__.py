"""OCR for scans and images, in Chinese and English, on this machine's processor."""

from citewell.sdk import Recognizer, hookimpl


def recognize(image: bytes) -> str:
    # Imported here, so that only the worker process loads OpenCV and the models.
    from citewell_ocr.engine import read

    return read(image)


@hookimpl
def text_recognizers() -> list[Recognizer]:
    return [Recognizer("RapidOCR", recognize)]
