from berthdata_cli.main import main

main(prog_name="berthdata")
