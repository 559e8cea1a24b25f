from segtrack.cli.main import main

main()
