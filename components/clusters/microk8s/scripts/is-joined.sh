#!/usr/bin/env bash
if [[ -e $STATE/joined ]]; then report yes; else report no; fi
