"""`python -m schedlab`"""

from schedlab.cli.main import main

raise SystemExit(main())
