from mime_collect.cli.main import main

main()
