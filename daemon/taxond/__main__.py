from taxond.cli import main

main()
