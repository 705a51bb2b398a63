"""The benchmarks of `mmsong bench`. `options.BENCHMARKS` lists them, and `runner` says what each module provides."""
