from fst_confuse.cli import main

main(prog_name="fst-confuse")
