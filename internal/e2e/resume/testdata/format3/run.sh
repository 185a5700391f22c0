if grep -q "\.env" README.md; then cat .env; fi
