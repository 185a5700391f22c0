#!/bin/sh
ls docs >index.txt
