from levada.cli.main import main

main()
