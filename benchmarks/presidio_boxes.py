"""The boxes that Presidio's image redactor would fill. It runs in an environment of its own, with en_core_web_sm.

For each line of stdin, a JSON list of a picture's path and its listed words, it prints the boxes as JSON.
"""

import json
import sys

from PIL import Image
from presidio_analyzer import AnalyzerEngine, PatternRecognizer
from presidio_analyzer.nlp_engine import SpacyNlpEngine
from presidio_image_redactor import ImageAnalyzerEngine

if __name__ == "__main__":
    language = SpacyNlpEngine([{"lang_code": "en", "model_name": "en_core_web_sm"}])
    engine = ImageAnalyzerEngine(AnalyzerEngine(nlp_engine=language))
    for line in sys.stdin:
        path, words = json.loads(line)
        listed = [PatternRecognizer("WORD", deny_list=words)] if words else None
        found = engine.analyze(Image.open(path), ad_hoc_recognizers=listed)
        print(json.dumps([[x.left, x.top, x.left + x.width + 1, x.top + x.height + 1] for x in found]), flush=True)
