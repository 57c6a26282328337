#!/usr/bin/env python
from labeling.cli import main

if __name__ == "__main__":
    main()
