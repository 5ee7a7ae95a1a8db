#!/usr/bin/env bash
# Diagnoses each node of an allocation, and sorts the nodes into groups. Submit it from a folder that
# all nodes share, with the options that your jobs use: sbatch --nodes=64 --gres=gpu:4 slurm.sh
#SBATCH --job-name=cldoctor
#SBATCH --ntasks-per-node=1
#SBATCH --time=10
set -euo pipefail
mkdir "cldoctor-$SLURM_JOB_ID"
cd "cldoctor-$SLURM_JOB_ID"
# The node's name goes in the file's, since the report itself is redacted.
# shellcheck disable=SC2016
srun --kill-on-bad-exit=0 sh -c 'cldoctor -q --fail-on never -o "$SLURMD_NODENAME.json"' || true
reports=(*.json)
if [ ${#reports[@]} -gt 1 ]; then cldoctor compare "${reports[@]}"; else cldoctor render "${reports[0]}"; fi
