from ruleengine.cli.main import main

raise SystemExit(main())
