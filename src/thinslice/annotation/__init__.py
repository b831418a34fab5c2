"""Timed annotations and transcripts, in the formats that labs keep them in."""

from thinslice.annotation.reading import is_annotation_file, read_annotations
from thinslice.annotation.records import Annotation, AnnotationFile, Tier

__all__ = ["Annotation", "AnnotationFile", "Tier", "is_annotation_file", "read_annotations"]
