package secrets

import (
	"strings"
	"testing"
)

func TestASecretIsKnownByItsNameOrItsPlace(t *testing.T) {
	for line := range strings.Lines(`export DB_PASSWORD='Zq7!PLANT&3xyz'
export SMTP_PASSWORD=PLANT1
API_TOKEN=PLANT_correct_horse_battery
SECRET_KEY_BASE=PLANT0123456789abcdef
DB_PASS="two PLANT words"
MYSQL_PWD=a$b#PLANT
password=PLANT
local db_password="PLANT"; run
: "${API_TOKEN:-PLANTdefault}"
API_TOKEN="${GIVEN:-PLANTdefault}"
API_KEY: str = "PLANT0123456789abcdef"
const apiKey: string = 'PLANTabc';
token := "PLANTabcdef"
token = os.environ.get("SLACK_TOKEN", "PLANTdefault")
os.getenv('DB_PASSWORD', default='PLANT')
os.environ["API_TOKEN"] = "PLANTabc"
const token = process.env.SLACK_TOKEN || "PLANTdefault"
key = getenv("API_KEY") or "PLANTdefault"
connect(user="app", password="PLANT")
{"clientSecret": "PLANTabc", "dbPasswordProd": "PLANT"}
:password => "PLANT"
password: PLANT123
postgres://app:PLANT$01@23@db/app
redis://:PLANT@cache
https://PLANT0123456789abcdefgh@forge.invalid/a.git
https://api.invalid/v1?access_token=PLANTabc&x=1
Bash(PGPASSWORD='Zq7!PLANT' psql:*)
"Bash(PGPASSWORD=\"PLANT\" psql:*)"
Bash(curl -u admin:PLANT1 https://x.example)
curl -sS --user "admin:PLANT1" https://x.example
prefix_rule(pattern=["curl", "-u", "admin:PLANT1"], decision="allow")
prefix_rule(pattern=["deploy", "--token", "PLANTabc"], decision="allow")
curl -H "X-Api-Key: PLANTabcdef" https://x.example
curl -H 'Authorization: Bearer PLANT0123456789' https://x.example
  -sSu admin:PLANT1 \
mysql -u root -pPLANT shop
sqlcmd -S db -U sa -P "PLANT1"
Bash(echo PLANT1 | sudo -S make install)
curl https://maps.example/api?key=PLANT1
sshpass -p 'PLANT' ssh host
docker login -u me -p PLANT
deploy --password=PLANT --api-key PLANTabc
STRIPE_KEY_LIVE=PLANT0123456789
SLACK_WEBHOOK_URL=https://chat.invalid/PLANT`) {
		if got := Redact(line); strings.Contains(got, "PLANT") || !strings.Contains(got, Mark) || Redact(got) != got {
			t.Errorf("%s became %s, and then %s", line, got, Redact(got))
		}
	}
	if got := RedactFile("db.ini", "password = PLANT_horse\n"); got != "password = "+Mark+"\n" {
		t.Errorf("in a file of data: %s", got)
	}
}

func TestAGuardThatSpeaksOfSecretsIsLeftAsItIs(t *testing.T) {
	for line := range strings.Lines(`token = os.environ.get("TOKEN")
token = os.environ.get("TOKEN", "")
grep -qE 'password=|api_key=' "$file" && exit 2
grep -q "password=" "$file"
curl -H "Authorization: Bearer $TOKEN" -u "me:${PASSWORD}" https://a.example
secret = looks_like_a_secret(text)
const secret = containsSecretValue(input)
send(token=args.token, password=password)
def check(token: str, password: Optional[str] = None):
if token == "--no-verify" or password != "":
WORDS = ["password", "secret_key", "API_TOKEN", "credentials"]
SECRET_PATTERN='(AKIA|ghp_)'
SECRET_FILES=".env id_rsa"
AWS_SECRET = r"AKIA[0-9A-Z]{16}"
TOKEN_FILE=/run/token
CREDENTIALS=~/.aws/credentials
TOKEN=$(cat file)
has_secret=true
SECRET_GUARD_LEVEL=strict
MAX_THINKING_TOKENS=1000000
PATH=/usr/local/bin:/usr/bin
PASSED=12345678
bypass = "permissions"
sort_key = "timestamp"
echo "Blocked a secret: found in $file"
{"secret": "Do not read this file"}
Never print a password: rotate it.
Bash(cat secrets: *)
Bash(gh auth token:*)
Bash(docker login --password-stdin registry.invalid)
Read(./secrets/**)
"~/.aws/credentials" = "deny"
docker run -u 1000:1000 -p 80:80 image
docker run -u "$(id -u):$(id -g)" --user node:node image
git push -u origin main:main
mkdir -p build
https://registry.invalid:8080/@scope/name`) {
		if got := Redact(line); got != line {
			t.Errorf("%s became %s", line, got)
		}
	}
}
