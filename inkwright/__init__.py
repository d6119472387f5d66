"""The jobs that the four papers do together."""

from inkwright.redaction import Finding, Redaction, Redactor
from inkwright.scanning.scanner import Scan, Scanner

__all__ = ["Finding", "Redaction", "Redactor", "Scan", "Scanner"]
