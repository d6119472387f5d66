"""Drawing, writing and redacting PDFs. PDFium draws and extracts text; pikepdf edits and writes."""
