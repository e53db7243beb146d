@echo off
rem Runs the softverbs command line on Windows. It builds the jar only if that is missing, so run mvn package after a change.
setlocal
set "jar=%~dp0verbs-examples\target\softverbs.jar"
set "java=java"
if defined JAVA_HOME set "java=%JAVA_HOME%\bin\java"
if not exist "%jar%" call mvn -q -B -f "%~dp0pom.xml" -Dquick -Dmaven.test.skip -pl verbs-examples -am package 1>&2 || exit /b 1
"%java%" %JAVA_OPTS% -jar "%jar%" %*
