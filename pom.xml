<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <groupId>io.softverbs</groupId>
  <artifactId>softverbs-parent</artifactId>
  <version>0.2.0</version>
  <packaging>pom</packaging>

  <name>softverbs</name>
  <description>An RDMA adapter in pure Java: a verbs API over an emulated HCA that speaks RoCEv2 and iWARP.</description>

  <modules>
    <module>verbs-api</module>
    <module>verbs-softprovider</module>
    <module>verbs-junit</module>
    <module>verbs-shaded</module>
    <module>verbs-examples</module>
    <module>verbs-disni</module>
  </modules>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <project.build.outputTimestamp>2026-01-01T00:00:00Z</project.build.outputTimestamp>

    <netty.version>4.2.21.Final</netty.version>
    <slf4j.version>2.0.20</slf4j.version>
    <!-- JUnit 5, so that verbs-junit does not force version 6 on its users. -->
    <junit.version>5.14.5</junit.version>
    <surefire.version>3.6.1</surefire.version>
    <!-- The last Error Prone that runs on JDK 17. JDK 25 uses it too, so that both report the same. -->
    <errorprone.version>2.42.0</errorprone.version>
    <nullaway.version>0.14.4</nullaway.version>
    <palantir.version>2.103.0</palantir.version>
    <jazzer.version>0.30.0</jazzer.version>
    <exec.version>3.6.4</exec.version>

    <!--
      Checks that are only noise here:
        EnumOrdinal         tables on the data path are indexed by ordinal
        OperatorPrecedence  headers are packed with shifts and masks
        ArrayRecordComponent  records carry payloads and addresses as byte arrays
    -->
    <errorprone.flags>-Xep:EnumOrdinal:OFF -Xep:OperatorPrecedence:OFF -Xep:ArrayRecordComponent:OFF</errorprone.flags>
    <nullaway.flags>-Xep:NullAway:ERROR -XepOpt:NullAway:AnnotatedPackages=io.softverbs</nullaway.flags>

    <!-- More flags for the JVMs that run tests. -->
    <argLine/>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>io.netty</groupId>
        <artifactId>netty-bom</artifactId>
        <version>${netty.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
      <dependency>
        <groupId>org.junit</groupId>
        <artifactId>junit-bom</artifactId>
        <version>${junit.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
      <dependency>
        <groupId>io.softverbs</groupId>
        <artifactId>verbs-api</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.softverbs</groupId>
        <artifactId>verbs-softprovider</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.softverbs</groupId>
        <artifactId>verbs-junit</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>org.jspecify</groupId>
        <artifactId>jspecify</artifactId>
        <version>1.0.1</version>
      </dependency>
      <dependency>
        <groupId>org.slf4j</groupId>
        <artifactId>slf4j-api</artifactId>
        <version>${slf4j.version}</version>
      </dependency>
      <dependency>
        <groupId>org.slf4j</groupId>
        <artifactId>slf4j-simple</artifactId>
        <version>${slf4j.version}</version>
      </dependency>
      <dependency>
        <groupId>info.picocli</groupId>
        <artifactId>picocli</artifactId>
        <version>4.7.7</version>
      </dependency>
      <dependency>
        <groupId>org.hdrhistogram</groupId>
        <artifactId>HdrHistogram</artifactId>
        <version>2.2.2</version>
      </dependency>
      <dependency>
        <groupId>com.ibm.disni</groupId>
        <artifactId>disni</artifactId>
        <version>2.1</version>
      </dependency>
      <dependency>
        <groupId>com.tngtech.archunit</groupId>
        <artifactId>archunit</artifactId>
        <version>1.5.1</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-clean-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-dependency-plugin</artifactId>
          <version>3.11.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-deploy-plugin</artifactId>
          <version>3.2.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-install-plugin</artifactId>
          <version>3.2.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <version>3.5.1</version>
        </plugin>
        <plugin>
          <artifactId>maven-resources-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-shade-plugin</artifactId>
          <version>3.6.2</version>
        </plugin>
        <plugin>
          <artifactId>maven-site-plugin</artifactId>
          <version>3.22.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-compiler-plugin</artifactId>
          <version>3.16.0</version>
          <configuration>
            <compilerArgs>
              <!-- Linking invokedynamic string concatenation is slow at start-up. -->
              <arg>-XDstringConcat=inline</arg>
            </compilerArgs>
          </configuration>
          <executions>
            <execution>
              <id>default-testCompile</id>
              <configuration>
                <useModulePath>false</useModulePath>
              </configuration>
            </execution>
          </executions>
        </plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <version>${surefire.version}</version>
          <configuration>
            <useModulePath>false</useModulePath>
            <argLine>--enable-native-access=ALL-UNNAMED ${argLine}</argLine>
            <systemPropertyVariables>
              <junit.jupiter.execution.timeout.default>60 s</junit.jupiter.execution.timeout.default>
            </systemPropertyVariables>
          </configuration>
        </plugin>
        <plugin>
          <groupId>com.diffplug.spotless</groupId>
          <artifactId>spotless-maven-plugin</artifactId>
          <version>3.11.0</version>
          <configuration>
            <java>
              <includes>
                <include>src/**/*.java</include>
              </includes>
              <palantirJavaFormat>
                <version>${palantir.version}</version>
              </palantirJavaFormat>
            </java>
          </configuration>
        </plugin>
      </plugins>
    </pluginManagement>

    <plugins>
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <version>${surefire.version}</version>
        <configuration>
          <useModulePath>false</useModulePath>
          <argLine>--enable-native-access=ALL-UNNAMED ${argLine}</argLine>
          <systemPropertyVariables>
            <junit.jupiter.execution.timeout.default>60 s</junit.jupiter.execution.timeout.default>
          </systemPropertyVariables>
        </configuration>
        <executions>
          <execution>
            <id>integration</id>
            <goals>
              <goal>integration-test</goal>
              <goal>verify</goal>
            </goals>
            <configuration>
              <excludes>
                <exclude>**/*LinuxIT.java</exclude>
                <exclude>**/*StressIT.java</exclude>
                <exclude>**/*BrowserIT.java</exclude>
                <exclude>**/*$*</exclude>
              </excludes>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- The provider for real adapters needs the foreign function API. -->
    <profile>
      <id>ibverbs</id>
      <activation>
        <jdk>[22,)</jdk>
      </activation>
      <modules>
        <module>verbs-ibverbs</module>
      </modules>
    </profile>

    <!-- The jars of sources and Javadoc. -Dquick leaves them out, as the launcher does. -->
    <profile>
      <id>full</id>
      <activation>
        <property>
          <name>!quick</name>
        </property>
      </activation>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-source-plugin</artifactId>
            <version>3.4.0</version>
            <executions>
              <execution>
                <goals>
                  <goal>jar-no-fork</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-javadoc-plugin</artifactId>
            <version>3.12.0</version>
            <configuration>
              <!-- With a module-info.java, only the exported packages are documented and checked. -->
              <doclint>all,-missing</doclint>
              <quiet>true</quiet>
              <notimestamp>true</notimestamp>
              <detectOfflineLinks>false</detectOfflineLinks>
              <additionalJOptions>
                <option>-J-XX:TieredStopAtLevel=1</option>
                <option>-J-XX:+UseSerialGC</option>
              </additionalJOptions>
            </configuration>
            <executions>
              <execution>
                <goals>
                  <goal>jar</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>

    <!-- The linters and the format check, which take as long as the tests. verbs-shaded adds the consumer project. -->
    <profile>
      <id>checks</id>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <compilerArgs combine.children="append">
                <arg>-Xlint:all,-processing</arg>
                <arg>-Werror</arg>
                <arg>-XDcompilePolicy=simple</arg>
                <arg>--should-stop=ifError=FLOW</arg>
              </compilerArgs>
              <annotationProcessorPaths>
                <path>
                  <groupId>com.google.errorprone</groupId>
                  <artifactId>error_prone_core</artifactId>
                  <version>${errorprone.version}</version>
                </path>
                <path>
                  <groupId>com.uber.nullaway</groupId>
                  <artifactId>nullaway</artifactId>
                  <version>${nullaway.version}</version>
                </path>
              </annotationProcessorPaths>
            </configuration>
            <executions>
              <execution>
                <id>default-compile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>-Xplugin:ErrorProne ${errorprone.flags} ${nullaway.flags}</arg>
                  </compilerArgs>
                </configuration>
              </execution>
              <execution>
                <id>default-testCompile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>-Xplugin:ErrorProne ${errorprone.flags} -Xep:NullAway:OFF</arg>
                  </compilerArgs>
                </configuration>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <groupId>com.diffplug.spotless</groupId>
            <artifactId>spotless-maven-plugin</artifactId>
            <executions>
              <execution>
                <goals>
                  <goal>check</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>

    <!-- Runs the tests against Linux (see verbs-examples) in place of the ordinary ones. -->
    <profile>
      <id>interop</id>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-surefire-plugin</artifactId>
            <configuration>
              <skipTests>true</skipTests>
            </configuration>
          </plugin>
          <plugin>
            <artifactId>maven-failsafe-plugin</artifactId>
            <executions>
              <execution>
                <id>integration</id>
                <phase>none</phase>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>

    <!-- Runs the stress tests in place of the ordinary ones. They need 3 GiB of temporary files. -->
    <profile>
      <id>stress</id>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-surefire-plugin</artifactId>
            <configuration>
              <skipTests>true</skipTests>
            </configuration>
          </plugin>
          <plugin>
            <artifactId>maven-failsafe-plugin</artifactId>
            <executions>
              <execution>
                <id>integration</id>
                <configuration>
                  <argLine>--enable-native-access=ALL-UNNAMED -Xmx256m</argLine>
                  <includes>
                    <include>**/*StressIT.java</include>
                  </includes>
                  <excludes combine.self="override">
                    <exclude>**/*$*</exclude>
                  </excludes>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
