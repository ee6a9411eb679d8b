"""Benchmarks, each run as ``python -m benchmarks.NAME``.

``speed``, ``matrix``, ``floor``, ``growth`` and ``out_of_core`` measure time and memory; ``coverage`` and
``coverage_designs`` measure how often the intervals hold the truth. All print Markdown and take
``-k TEXT`` to run some rows only.
"""
