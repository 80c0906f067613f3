from pmer.cli import main

main(prog_name="pmer")
