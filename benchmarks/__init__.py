"""Benchmarks of ``speed`` and of ``coverage``, each run as ``python -m benchmarks.FOLDER.NAME``.

All print Markdown and take ``-k TEXT`` to run some rows only.
"""
