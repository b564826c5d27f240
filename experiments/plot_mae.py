"""Redraw Tables 5.1 and 5.2 and Figures 5.1 and 5.2 from the runs' CSV files. It is `dgaze-st report`.

python experiments/plot_mae.py runs/st-gp runs/st-gp-ns runs/ws-gp --out runs/report
"""

from dgaze_st.cli.experiment_commands import report
from dgaze_st.cli.running import run_script

if __name__ == "__main__":
    run_script(report)
